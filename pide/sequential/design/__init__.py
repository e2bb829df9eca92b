"""The rectangle of least mean time whose errors meet their targets.

| Job | Files |
|---|---|
| The call and its result | rectangle |
| What is asked for | goal |
| Where the search starts | start |
| Errors that are smooth in the bounds | smooth, sqp, polish |
| Errors that move in steps | stepwise, candidates, midway |

All but `rectangle` see only a `Goal` and the solver's `Surface`, and nothing of a model.
"""

from pide.sequential.design.rectangle import Design, design

__all__ = ["Design", "design"]
