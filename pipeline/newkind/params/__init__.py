"""params.yaml, validated."""
