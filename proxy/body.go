package proxy

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/solr"
)

const formType = "application/x-www-form-urlencoded"

var errBodyNotParams = errors.New("the body is not parameters in UTF-8")

// readAll gathers the parameters of a request that only reads, within the
// limits. Other bodies are streamed, and have none.
func (c *call) readAll() *solr.Error {
	limits := &c.options.Limits
	if len(c.path)+len(c.query) > limits.URL {
		return urlTooLong(limits)
	}
	if !c.kind.onlyReads() {
		return nil
	}
	if refusal := c.bufferBody(limits); refusal != nil {
		return refusal
	}
	c.paramsErr = errors.Join(c.paramsErr, c.readBodyParams())
	if errors.Is(c.paramsErr, errTooManyParams) {
		return tooManyParams(limits)
	}
	return checkParams(c.params, limits)
}

func (c *call) bufferBody(limits *Limits) *solr.Error {
	if c.length == 0 {
		return nil
	}
	var body strings.Builder
	piece := make([]byte, 4<<10)
	for c.length <= int64(limits.Body) && body.Len() <= limits.Body {
		n, err := c.body.Read(piece)
		// Charged as it comes, so that announcing a body takes nothing from others.
		if refusal := c.ticket.hold(n, limits); refusal != nil {
			return refusal
		}
		body.Write(piece[:n])
		switch {
		case errors.Is(err, io.EOF) && body.Len() <= limits.Body:
			c.buffered = body.String()
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return solr.Errorf(http.StatusBadRequest, "cannot read the request's body: %v", err)
		case time.Now().After(c.deadline()):
			return solr.PastLimit(http.StatusRequestTimeout, "timeout", "the body did not arrive within %v", c.options.Timeout)
		}
	}
	return solr.PastLimit(http.StatusRequestEntityTooLarge, "limits.body", "the body of a search is limited to %s", sizeText(limits.Body))
}

// readBodyParams adds the parameters of a form, multipart or JSON body. After
// an error, Solr is left to read the body in its own way.
func (c *call) readBodyParams() error {
	contentType := c.header.Get("Content-Type")
	if c.buffered == "" && (c.method != http.MethodPost || contentType != "") {
		return nil
	}
	mediaType, attributes, err := mime.ParseMediaType(contentType)
	if err != nil || !isUTF8(attributes) || c.header.Get("Content-Encoding") != "" {
		return errBodyNotParams
	}
	isForm := mediaType == formType
	// curl -d calls everything a form, so Solr looks at what curl really sent.
	isDisguised := func(starts string) bool {
		return isForm && strings.HasPrefix(c.header.Get("User-Agent"), "curl/") &&
			strings.IndexAny(strings.TrimSpace(c.buffered), starts) == 0
	}
	switch {
	case strings.Contains(mediaType, "/json") || isDisguised("{[/#"):
		if !utf8.ValidString(c.buffered) {
			return errBodyNotParams
		}
		c.isJSON = true
		c.params.Set("json", append([]string{c.buffered}, c.params["json"]...)...)
		return nil
	case isForm && !isDisguised("<"):
		if strings.Count(c.buffered, "&") >= c.options.Limits.Params {
			return errTooManyParams // Parsing them would take many times the body's size.
		}
		return c.params.ParseQuery(c.buffered)
	case mediaType == "multipart/form-data":
		return c.readMultipart(attributes["boundary"])
	}
	return errBodyNotParams
}

// checkedBody returns the buffered body in a form that Solr can read only as
// readBodyParams did. Solr guesses at what curl sends, and has its own multipart parser.
func (c *call) checkedBody() (contentType, body string) {
	if c.isJSON {
		return "application/json", c.buffered
	}
	inURL, inBody := solr.Params{}, solr.Params{}
	_ = inURL.ParseQuery(c.query) // It has been parsed before.
	for name, values := range c.params {
		inBody[name] = values[len(inURL[name]):]
	}
	return formType, inBody.Encode()
}

func (c *call) readMultipart(boundary string) error {
	parts := multipart.NewReader(strings.NewReader(c.buffered), boundary)
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the body was cut short.
			return nil
		}
		if err != nil {
			return err
		}
		value, err := io.ReadAll(part)
		_, attributes, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
		if err != nil || part.FormName() == "" || part.FileName() != "" || !isUTF8(attributes) || !utf8.Valid(value) {
			return errBodyNotParams
		}
		name := strings.TrimSpace(part.FormName())
		c.params[name] = append(c.params[name], string(value))
	}
}

func isUTF8(attributes map[string]string) bool {
	charset := attributes["charset"]
	return charset == "" || strings.EqualFold(charset, "utf-8")
}
