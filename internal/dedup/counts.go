package dedup

import "maps"

// Counts returns how many ids were on several shards at the last look, for each
// collection or listed alias that has a map.
func (m *Maps) Counts() map[string]int {
	m.mu.RLock()
	followers := maps.Clone(m.followers)
	m.mu.RUnlock()
	counts := map[string]int{}
	for name, f := range followers {
		f.mu.Lock()
		if known := f.current; known.replicas != nil || len(known.ids) > 0 {
			counts[name] = len(known.ids)
		}
		f.mu.Unlock()
	}
	return counts
}
