// Package cache is a least-recently-used store of byte blocks, bounded in bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is charged for each block's bookkeeping, so that tiny blocks stay within the limit too.
const entryOverhead = 192

// A Key names a block. Owner is any comparable value that tells its user from the others.
type Key struct {
	Owner any
	Index int64
}

// Stats is a snapshot of a cache's counters.
type Stats struct {
	Hits, Misses, Evictions, Bytes, Limit int64
}

// A Cache is safe for concurrent use. Blocks are copied out, never lent, so their memory can be reused.
type Cache struct {
	mu     sync.Mutex
	blocks *simplelru.LRU[Key, []byte]
	spare  []byte
	stats  Stats
}

// New returns a cache of at most limit bytes.
func New(limit int64) *Cache {
	c := &Cache{stats: Stats{Limit: limit}}
	// Only a count below one is an error.
	c.blocks, _ = simplelru.NewLRU(math.MaxInt, func(_ Key, block []byte) {
		c.stats.Bytes -= cost(block)
		c.stats.Evictions++
		c.spare = block
	})
	return c
}

func cost(block []byte) int64 { return int64(cap(block)) + entryOverhead }

// Stats returns the current counters.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// Copy fills dst from byte off of a block, and reports whether the block was there.
func (c *Cache) Copy(key Key, dst []byte, off int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	block, ok := c.blocks.Get(key)
	if ok {
		c.stats.Hits++
		copy(dst, block[off:])
	}
	return ok
}

// Has reports whether a block is there, without counting as a use.
func (c *Cache) Has(key Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks.Contains(key)
}

// Miss counts a block that has to be loaded, and returns memory to load it into.
func (c *Cache) Miss(size int64) []byte {
	c.mu.Lock()
	c.stats.Misses++
	block := c.spare
	c.spare = nil
	c.mu.Unlock()
	if int64(cap(block)) != size {
		return make([]byte, size)
	}
	return block
}

// Put takes over block, evicting others to make room.
func (c *Cache) Put(key Key, block []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cost(block) > c.stats.Limit || c.blocks.Contains(key) {
		c.spare = block
		return
	}
	for c.stats.Bytes += cost(block); c.stats.Bytes > c.stats.Limit; {
		c.blocks.RemoveOldest()
	}
	c.blocks.Add(key, block)
}

// Drop evicts a block that will not be needed again.
func (c *Cache) Drop(key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks.Remove(key)
}
