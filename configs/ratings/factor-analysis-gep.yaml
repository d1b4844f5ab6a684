# A formula from factor scores, for the scores.csv of `harmonize ratings factors`.
# The paper holds out a third of its data; here each third is held out once.
features: [columns]
models: [gep]
folds: 3
