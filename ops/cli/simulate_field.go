package cli

type simulateFieldCmd struct{}
