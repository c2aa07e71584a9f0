package cli

type trainLensingCmd struct{}
