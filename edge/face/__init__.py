"""Face geometry that the stages share."""
