pchi: {_target_: harmonize.evaluation.metric_groups.measure_pchi, _partial_: true}
