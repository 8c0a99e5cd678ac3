"""How `default` and `hybrid` decide: predict, measure, fuse, judge, transition, learn."""
