structure: {_target_: harmonize.evaluation.metric_groups.measure_structure, _partial_: true}
