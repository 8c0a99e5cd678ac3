std_msgs/Header header
ObjectHypothesisWithPose[] results
BoundingBox3D bbox
string id
