package table

import "errors"

func parseParquet([]byte) (*Table, error) { return nil, errors.New("Parquet is not read yet") }
