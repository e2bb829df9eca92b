"""Unbounded domains, as the limit of boxes whose cuts move out.

- `layout`: where the first cuts go, from the process's scales and the data's features
- `motion`: how far a process goes
- `box`: the problem on one such box
- `limit`: the limit of a sequence of solutions, and its error
- `finiteness`: the problems that plainly have no finite answer
- `cuts`: the level that ties these together
"""
