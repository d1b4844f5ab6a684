side-effects: {_target_: harmonize.evaluation.metric_groups.measure_side_effects, _partial_: true}
