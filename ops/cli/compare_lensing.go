package cli

type compareLensingCmd struct{}
