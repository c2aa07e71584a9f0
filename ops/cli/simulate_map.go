package cli

type simulateMapCmd struct{}
