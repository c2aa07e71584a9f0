package cli

type dustFetchCmd struct{}
