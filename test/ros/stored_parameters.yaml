# Every parameter that users may have stored. Add to this file, and never take from it.
/**/tracker:
  ros__parameters:
    preset: default
    threads: 1
    image_transport: raw
    image_reliability: auto
    image_timeout: 0.5
    max_pixels: 33554432
    lost_timeout: 15.0
    history_duration: 3.0
    history_megabytes: 64.0
    catch_up_time: 1.0
    click_mode: corners
    click_size: 64.0
    oriented_boxes: false
    rectified: false
    debug_image_rate: 10.0
    debug_image_quality: 70
    seed: 0
    stages: {filter: dense_elm, chooser: refine, dictionary: recent, judge: presence}
    box: {smallest_side: 8.0, longest_ratio: 5.0}
    search: {velocity_rate: 0.3, velocity_gain: 0.5, coasting: 0.9, follow_camera: true, wide_weight: 0.66}
    sweep: {windows: 2, weight: 0.9, colour_preference: 20.0, scale_step: 0.15, lead_score: 0.45}
    window: {cells: 36, span: 4.2, smallest_cell: 1.5, elongation: 0.67, taper: 0.7, motion_deviation: 1.5,
      label_deviation: 0.06, support: 1.3}
    dense: {colour_weight: 0.37, convincing: 0.47, usual_rate: 0.03, recent_rate: 0.09, lasting_rate: 0.015,
      lasting_share: 0.2, first_weight: 0.5, silhouette_power: 0.3, penalty: 1.0, interval: 4,
      first_steps: 20}
    features: {cell: 4, orientations: 6, smoothing: 0.17, contrast_floor: 1.6, cap: 0.4, colour_nodes: 14,
      colour_deviation: 2.0, colour_gain: 0.6}
    colours: {rate: 0.17, interval: 3, radius: 0.52}
    stencil: {position: 0.04, angle: 0.08, scale: 0.05, aspect: 0.07}
    refine: {fit_weight: 1.1, confidence_weight: 1.1, position_damping: 0.027, angle_damping: 0.2,
      scale_damping: 0.033, aspect_damping: 0.14, caution: 2.0, aspect_spring: 0.012}
    presence: {confidence_power: 0.46, fit_power: 0.33, colour_power: 0.5, usual_rate: 0.04, lost_below: 0.47,
      recent_rate: 0.5, learn_above: 0.66, clear_below: 0.55, benefit_of_doubt: 1.25, resume_above: 0.62,
      resume_anywhere_above: 0.8, near: 1.5, confirm_frames: 2, unrivalled_below: 0.78, patient_frames: 4}
    channels: {edges: 1.0, silhouette: 2.5}
    particles: {count: 600, position_deviation: 3.0, speed_gain: 0.7, speed_memory: 0.8, angle_deviation: 0.006,
      scale_deviation: 0.012, aspect_deviation: 0.006, skew_deviation: 0.0}
    patches: {size: 15, kind: channels, blocks: 3, contrast_floor: 10.0, blur: 0.4, margin: 1.3,
      focus: 4.0}
    filter: {keep_share: 0.25, warm_up_frames: 5, interval: 5, positives: 50, negatives: 50, positive_radius: 0.02,
      negative_inner_radius: 0.1, negative_outer_radius: 0.55, gated: true}
    elm: {hidden_nodes: 1000, regularization: 0.1, weight_deviation: 2.0, bias_deviation: 1.0}
    svm: {kernel_width: 1.0, cost: 1.0, memory: 1000}
    sparse: {coder: huber, graph: confidence, neighbours: 5, sparsity: 0.06, manifold: 0.2, iterations: 1,
      tolerance: 0.0}
    templates: {count: 7, permanent: 2, jitter: 0.015, interval: 12}
    dictionary: {batch: 5, memory: 0.99, step: 0.2, rounds: 5}
    background: {count: 100, deviation: 0.125, clearance: 0.25, pixel_penalty: 0.05}
    learning: {threshold: 0.6}
    autostart: false
    initial_roi: 10,20,30,40
/**/follower:
  ros__parameters: {stamped: false, rate: 20.0, body_frame: base_link, yaw_gain: 1.5, climb_gain: 1.0,
    forward_gain: 1.0, max_yaw_rate: 0.8, max_climb_speed: 0.3, max_forward_speed: 0.5, timeout: 0.5,
    max_age: 1.0, enabled: false}
