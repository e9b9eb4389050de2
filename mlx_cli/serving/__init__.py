"""A table run behind HTTP. docs/serving.md describes the interface. Lesson: deployment."""
