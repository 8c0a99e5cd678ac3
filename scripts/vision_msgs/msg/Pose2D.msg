Point2D position
float64 theta
