"""What is to be solved, before any discretisation.

| Job | Files |
|---|---|
| The problem that users write | problem, generator, domain, data, exterior |
| The operator that methods take | operator, process, clock, measure, panel_cuts |
| From jump laws to measures | laws, joint |
| Facts about an operator | clusters, peaks, ties, tilting |
| Facts about exterior data | survey/ |
"""
