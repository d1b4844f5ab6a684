# The AdaIN network that corrects the initial solution.
_target_: harmonize.mapping.corrector.Corrector
widths: [32, 64]
