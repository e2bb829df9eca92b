"""The best of all stopping rules, for a centre that sees both sensors.

| Job | Files |
|---|---|
| The worlds' likelihoods as functions of the ratios | odds |
| The prices of the errors at which the targets are met | prices |
| The shortest test of fixed length | fixed |
| The rule and its lower bound | search |
| The call and its result | design |

`prices`, `fixed` and `search` see only a `Goal` and the solver's `Hidden`, and nothing of a model.
"""
