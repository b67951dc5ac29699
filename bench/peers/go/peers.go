package main

import (
	"context"
	"encoding/binary"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/go-redsync/redsync/v4"
	redsyncpool "github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/redis/rueidis/rueidiscompat"
	"github.com/redis/rueidis/rueidislock"
)

const (
	lease       = 10 * time.Second
	longestSpin = 100 * time.Microsecond
	longestWait = 250 * time.Millisecond
	loadTime    = 25 * time.Millisecond
)

var ctx = context.Background()

func (job *job) operation() operation {
	// One pipelined connection, which is how rueidis gets its best throughput from one server.
	options := rueidis.ClientOption{
		InitAddress:       []string{job.Redis},
		ForceSingleClient: true,
		PipelineMultiplex: -1,
	}
	switch job.Implementation {
	case "rueidislock":
		locker := must(rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption:   options,
			KeyMajority:    1,
			NoLoopTracking: true,
			KeyValidity:    lease,
			// This bounds each attempt, and a busy machine can overrun the default of 20 ms.
			TryNextAfter: time.Second,
		}))
		return job.locked(options, func(name string) func() { return acquire(locker, name) })
	case "redsync":
		// Of the clients that it supports, rueidis pipelines concurrent calls.
		client := rueidiscompat.NewAdapter(must(rueidis.NewClient(options)))
		locks := redsync.New(redsyncpool.NewPool(client))
		return job.locked(options, func(name string) func() {
			mutex := locks.NewMutex(name, redsync.WithExpiry(lease), redsync.WithTries(math.MaxInt))
			check(mutex.Lock())
			return func() { must(mutex.Unlock()) }
		})
	case "rueidisaside":
		cache := must(rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: options}))
		if job.Workload.Kind == "flight-wake" {
			return job.wake(cache)
		}
		return job.hit(cache)
	case "redis-rate":
		return job.take()
	}
	log.Fatalf("%s is not a Go peer", job.Implementation)
	return nil
}

// locked runs the critical section under a lock. The lock returns the function that releases it.
func (job *job) locked(options rueidis.ClientOption, lock func(name string) func()) operation {
	options.DisableCache = true
	addOne := getSet(must(rueidis.NewClient(options)))
	if job.Workload.Kind == "lock-work" {
		file := must(os.OpenFile(job.CounterFile, os.O_RDWR, 0))
		addOne = work(file, time.Duration(job.Workload.Micros)*time.Microsecond)
	}
	return func(name string, _ uint64, began time.Time) (int64, time.Duration) {
		defer lock(name)()
		wait := time.Since(began)
		addOne(name)
		return 1, wait
	}
}

// acquire waits for a rueidislock. Now and then a waiter misses its wake-up and would wait for
// good, so a long wait starts again. A deadline would not do, since it would end the lock too.
func acquire(locker rueidislock.Locker, name string) func() {
	for {
		attempt, giveUp := context.WithCancel(ctx)
		timer := time.AfterFunc(longestWait, giveUp)
		_, unlock, err := locker.WithContext(attempt, name)
		if timer.Stop() {
			check(err)
			return unlock
		}
		if err == nil {
			unlock()
		}
	}
}

func getSet(client rueidis.Client) func(string) {
	return func(name string) {
		key := "count:" + name
		count, err := client.Do(ctx, client.B().Get().Key(key).Build()).AsInt64()
		if !rueidis.IsRedisNil(err) {
			check(err)
		}
		set := client.B().Set().Key(key).Value(strconv.FormatInt(count+1, 10))
		check(client.Do(ctx, set.Build()).Error())
	}
}

func work(file *os.File, duration time.Duration) func(string) {
	return func(string) {
		until := time.Now().Add(duration)
		var count [8]byte
		must(file.ReadAt(count[:], 0))
		if duration > longestSpin {
			time.Sleep(time.Until(until))
		}
		for time.Now().Before(until) {
		}
		binary.BigEndian.PutUint64(count[:], binary.BigEndian.Uint64(count[:])+1)
		must(file.WriteAt(count[:], 0))
	}
}

func (job *job) hit(cache rueidisaside.CacheAsideClient) operation {
	return func(name string, _ uint64, began time.Time) (loads int64, wait time.Duration) {
		value := must(cache.Get(ctx, time.Hour, name, func(context.Context, string) (string, error) {
			loads++
			return strings.Repeat("v", job.Workload.Bytes), nil
		}))
		if len(value) != job.Workload.Bytes {
			log.Fatal("the value has changed")
		}
		return loads, time.Since(began)
	}
}

// wake loads a value that says when its loader returned.
func (job *job) wake(cache rueidisaside.CacheAsideClient) operation {
	return func(_ string, index uint64, _ time.Time) (loads int64, wait time.Duration) {
		load := func(context.Context, string) (string, error) {
			loads++
			time.Sleep(loadTime)
			return strconv.FormatInt(time.Now().UnixMicro(), 10), nil
		}
		value := must(cache.Get(ctx, time.Hour, job.name(index), load))
		return loads, time.Since(time.UnixMicro(must(strconv.ParseInt(value, 10, 64))))
	}
}

func (job *job) take() operation {
	client := redis.NewClient(&redis.Options{Addr: job.Redis, PoolSize: int(job.Callers)})
	limiter := redis_rate.NewLimiter(must(client.AutoPipeline()))
	limit := redis_rate.Limit{
		Rate:   job.Workload.Rate,
		Burst:  job.Workload.Rate,
		Period: time.Duration(job.Workload.PerMs) * time.Millisecond,
	}
	return func(name string, _ uint64, began time.Time) (int64, time.Duration) {
		return int64(must(limiter.Allow(ctx, name, limit)).Allowed), time.Since(began)
	}
}
