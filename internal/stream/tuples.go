package stream

import (
	"io"
	"time"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

// each reads a stream to its end.
func each(input export.Tuples, take func(*export.Tuple) error) error {
	for {
		t, err := input.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a connection that broke.
			return nil
		}
		if err == nil {
			err = take(t)
		}
		if err != nil {
			return err
		}
	}
}

// addMembers takes them all if isWanted is nil.
func addMembers(to, from *export.Tuple, isWanted func(name []byte) bool) {
	for i := range from.Len() {
		if m := from.At(i); isWanted == nil || isWanted(m.Name) {
			to.Add(m)
		}
	}
}

func memberOf(name string, value any) export.Member {
	quoted := jsonwire.AppendValue(nil, name)
	m := export.Member{Name: quoted[1 : len(quoted)-1], Value: jsonwire.AppendValue(nil, value)}
	switch value.(type) {
	case float32, float64, time.Time, solr.Enum, []byte:
		m.Typed = value
	}
	return m
}
