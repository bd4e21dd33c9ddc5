"""What the progress line reads."""

from harness.model.pacing.hold import gravest_hold

hold_up = gravest_hold
