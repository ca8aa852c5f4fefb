package proxy

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/solr"
)

// maxSearchBody bounds the body of a search, which is held in memory. Other
// bodies are streamed, and have no limit.
const maxSearchBody = 32 << 20

var errBodyNotParams = errors.New("the body is not parameters in UTF-8")

func (c *call) bufferBody() *solr.Error {
	if c.length == 0 {
		return nil
	}
	var body strings.Builder
	if c.length <= maxSearchBody {
		if _, err := io.Copy(&body, io.LimitReader(c.body, maxSearchBody+1)); err != nil {
			return solr.Errorf(http.StatusBadRequest, "cannot read the request's body: %v", err)
		}
	}
	if c.length > maxSearchBody || body.Len() > maxSearchBody {
		return solr.Errorf(http.StatusRequestEntityTooLarge, "the body of a search is limited to %d MiB", maxSearchBody>>20)
	}
	c.buffered = body.String()
	return nil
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
	isForm := mediaType == "application/x-www-form-urlencoded"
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
		c.params.Set("json", append([]string{c.buffered}, c.params["json"]...)...)
		return nil
	case isForm && !isDisguised("<"):
		return c.params.ParseQuery(c.buffered)
	case mediaType == "multipart/form-data":
		return c.readMultipart(attributes["boundary"])
	}
	return errBodyNotParams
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
