"""What settles the pose among the candidates that are left."""
