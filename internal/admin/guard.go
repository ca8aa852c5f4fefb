package admin

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// contentPolicy lets the page load nothing but its own files, and makes the
// browser refuse to turn any string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other web sites from using the page through an operator's browser.
func (s *Status) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if !isOwnHost(r.Host, s.options.Load().Hosts) {
			http.Error(w, "The status page is not served under this host name. Use an IP address or localhost, or add the name to admin_hosts.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isOwnHost is false for a name that a stranger could own. A site that points its
// name at this port is the page's own origin to a browser, and only Host gives it away.
func isOwnHost(hostAndPort string, listed []string) bool {
	host := hostOf(hostAndPort)
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return host == "localhost" || slices.ContainsFunc(listed, func(name string) bool { return hostOf(name) == host })
}

func hostOf(hostAndPort string) string {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = strings.Trim(hostAndPort, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func isLoopback(hostAndPort string) bool {
	address, err := netip.ParseAddr(hostOf(hostAndPort))
	return err == nil && address.IsLoopback()
}
