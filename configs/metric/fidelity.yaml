fidelity: {_target_: harmonize.evaluation.metric_groups.measure_fidelity, _partial_: true}
