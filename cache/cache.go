// Package cache is a least-recently-used store of byte blocks, bounded in bytes.
package cache

import (
	"math"
	"runtime"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is charged for each block's bookkeeping.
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

// A Cache is safe for concurrent use. Blocks are copied in and out, never lent.
type Cache struct {
	mu     sync.Mutex
	blocks *simplelru.LRU[Key, []int32]
	memory *arena
	stats  Stats
}

// New returns a cache of at most limit bytes.
func New(limit int64) *Cache {
	c := &Cache{memory: new(arena), stats: Stats{Limit: limit}}
	// Only a count below one is an error.
	c.blocks, _ = simplelru.NewLRU(math.MaxInt, func(_ Key, pages []int32) {
		c.stats.Bytes -= cost(len(pages))
		c.stats.Evictions++
		c.memory.free = append(c.memory.free, pages...)
	})
	runtime.AddCleanup(c, (*arena).release, c.memory)
	return c
}

func cost(pages int) int64 { return int64(pages)*pageBytes + entryOverhead }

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
	pages, ok := c.blocks.Get(key)
	if !ok {
		return false
	}
	c.stats.Hits++
	for len(dst) > 0 {
		n := copy(dst, c.memory.page(pages[off/pageBytes])[off%pageBytes:])
		dst, off = dst[n:], off+int64(n)
	}
	return true
}

// Has reports whether a block is there, without counting as a use.
func (c *Cache) Has(key Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks.Contains(key)
}

// Put counts a miss, and keeps a copy of the block that was loaded for it. Others are evicted to make room.
func (c *Cache) Put(key Key, block []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stats.Misses++
	count := (len(block) + pageBytes - 1) / pageBytes
	if cost(count) > c.stats.Limit || c.blocks.Contains(key) {
		return
	}
	for c.stats.Bytes+cost(count) > c.stats.Limit {
		c.blocks.RemoveOldest()
	}
	if pages, ok := c.memory.take(count); ok {
		for i, n := range pages {
			copy(c.memory.page(n), block[i*pageBytes:])
		}
		c.stats.Bytes += cost(count)
		c.blocks.Add(key, pages)
	}
}

// Drop evicts a block that will not be needed again.
func (c *Cache) Drop(key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks.Remove(key)
}
