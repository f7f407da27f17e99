"""What the validation rows choose once training is over: the blend, the rule, the promises."""
