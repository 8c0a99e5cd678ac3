"""Videos, image folders, bags, ground truth and pixel encodings. Nothing here needs rclpy."""
