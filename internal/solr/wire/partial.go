package wire

import "regexp"

// The flag is among the first entries of the header, before the echoed parameters.
var partialFlag = regexp.MustCompile(`^(?s:.{0,400}?)(?:"partialResults":\s*(?:true|"omitted")|<(?:bool|str) name="partialResults">(?:true|omitted)|\x2epartialResults(?:\x01|\x27omitted))`)

// SaysPartial takes the start of a reply that Solr wrote, and reports whether
// its header has partialResults.
func SaysPartial(head string) bool { return partialFlag.MatchString(head) }
