"""What the page can do. An action turns a form into one call of the tools that agents use, and words its outcome.

The call begins with what the person saw of each entity, so that the write itself refuses if that no longer holds.
"""

from pkd.web.actions import editing, moving, upkeep
from pkd.web.actions.plans import ACTIONS, Action, Plan

__all__ = ["ACTIONS", "Action", "Plan", "editing", "moving", "upkeep"]
