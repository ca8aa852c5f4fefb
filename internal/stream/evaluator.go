package stream

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stream/expr"
)

// evaluator gives a value for a tuple.
type evaluator func(t *export.Tuple) (export.Member, error)

// evaluatorNames are Solr's evaluators that give a boolean.
var evaluatorNames = []string{"eq", "gt", "gteq", "lt", "lteq", "and", "or", "eor", "not", "isNull", "notNull"}

var booleans = map[bool]export.Member{true: {Value: []byte("true")}, false: {Value: []byte("false")}}

func isTrue(m export.Member) bool { return m.Value[0] == 't' }

func planEvaluator(call *expr.Call) (evaluator, error) {
	if !slices.Contains(evaluatorNames, call.Name) {
		return nil, reasonFunction
	}
	isUnary := call.Name == "not" || call.Name == "isNull" || call.Name == "notNull"
	// With more than two values, Solr 9's or wants one of each two neighbours to hold.
	if len(call.Args) == 0 || isUnary != (len(call.Args) == 1) || call.Name == "or" && len(call.Args) > 2 {
		return nil, reasonOperands
	}
	operands := make([]evaluator, len(call.Args))
	for i, arg := range call.Args {
		var err error
		if operands[i], err = planOperand(arg); err != nil {
			return nil, err
		}
	}
	values := make([]export.Member, len(operands))
	return func(t *export.Tuple) (_ export.Member, err error) {
		// Solr takes no short cuts, so a null fails a test that a guard comes before.
		for i, operand := range operands {
			if values[i], err = operand(t); err != nil {
				return export.Member{}, err
			}
		}
		if call.Name == "not" && values[0].Value == nil {
			return values[0], nil
		}
		holds, err := decide(call.Name, values)
		return booleans[holds], err
	}, nil
}

var (
	decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$`)
	// Java reads more than decimals as numbers.
	numberLike = regexp.MustCompile(`^([\d.+-]|NaN$|Infinity$)`)
)

func planOperand(arg expr.Arg) (evaluator, error) {
	word := arg.Value
	switch {
	case arg.Name != "" || arg.IsDoubtful:
		return nil, reasonOperands
	case arg.Call != nil && !slices.Contains(metricNames, arg.Call.Name):
		return planEvaluator(arg.Call)
	case arg.Call != nil:
		m, _ := parseMetric(arg.Call)
		word = m.name
	}
	var constant export.Member
	n, notInteger := strconv.ParseInt(word, 10, 64)
	switch lower := strings.ToLower(word); {
	case lower == "null":
	case lower == "true", lower == "false":
		constant = booleans[lower == "true"]
	case notInteger == nil:
		constant.Value = strconv.AppendInt(nil, n, 10)
	case decimal.MatchString(word) && len(word) < 100:
		f, _ := strconv.ParseFloat(word, 64)
		constant.Value = solr.AppendText(nil, f)
	case len(word) > 1 && word[0] == '"' && word[len(word)-1] == '"':
		constant.Value, _ = jsontext.AppendQuote(nil, word[1:len(word)-1]) // Parameters are UTF-8.
	case isPlainName(word) && !numberLike.MatchString(word):
		return func(t *export.Tuple) (export.Member, error) { return t.Get(word), nil }, nil
	default:
		return nil, reasonOperands
	}
	return func(*export.Tuple) (export.Member, error) { return constant, nil }, nil
}

func decide(function string, values []export.Member) (bool, error) {
	if function == "isNull" || function == "notNull" {
		return values[0].Value == nil == (function == "isNull"), nil
	}
	first, trues := kindOf(values[0]), 0
	isLogical := function == "and" || function == "or" || function == "eor" || function == "not"
	for _, value := range values {
		switch k := kindOf(value); {
		case k == null:
			return false, nullError(function)
		case k != first && (!k.isNumber() || !first.isNumber()):
			return false, fmt.Errorf("%s(...) cannot check a %v against a %v", function, first, k)
		case k > text, k == float && value.Value[0] == '"', isLogical != (k == boolean) && function != "eq":
			return false, fmt.Errorf("%s(...) cannot check the %v %.100s", function, k, value.Value)
		case isTrue(value):
			trues++
		}
	}
	switch function {
	case "and":
		return trues == len(values), nil
	case "or":
		return trues > 0, nil
	case "eor":
		return trues == 1, nil
	case "not":
		return trues == 0, nil
	}
	for i := 1; i < len(values); i++ {
		order := compareValues(values[i-1], values[i], function != "eq")
		holds := order == 0 && strings.HasSuffix(function, "eq") || order > 0 && function[0] == 'g' || order < 0 && function[0] == 'l'
		if !holds {
			return false, nil
		}
	}
	return true, nil
}

// compareValues takes numbers by their decimal text, as Solr does.
func compareValues(a, b export.Member, ignoresCase bool) int {
	switch ka, kb := kindOf(a), kindOf(b); {
	case ka == integer && kb == integer:
		return cmp.Compare(integerOf(a), integerOf(b))
	case ka.isNumber():
		x, y := floatOf(export.Member{Value: a.Value}), floatOf(export.Member{Value: b.Value})
		if x != y || ka == kb || max(x, -x) < maxExact {
			return cmp.Compare(x, y)
		}
		exactA, _ := new(big.Rat).SetString(string(a.Value))
		exactB, _ := new(big.Rat).SetString(string(b.Value))
		return exactA.Cmp(exactB)
	}
	var scratchA, scratchB [64]byte
	x, y := a.AppendText(scratchA[:0]), b.AppendText(scratchB[:0])
	if !ignoresCase {
		return bytes.Compare(x, y)
	}
	for len(x) > 0 && len(y) > 0 {
		p, pSize := utf8.DecodeRune(x)
		q, qSize := utf8.DecodeRune(y)
		if order := cmp.Compare(unicode.ToLower(unicode.ToUpper(p)), unicode.ToLower(unicode.ToUpper(q))); order != 0 {
			return order
		}
		x, y = x[pSize:], y[qSize:]
	}
	return cmp.Compare(len(x), len(y))
}

// nullError has Solr's words.
func nullError(function string) error {
	return fmt.Errorf("Unable to check %s(...) because a null value was found", function) //nolint:staticcheck // As Solr spells it.
}
