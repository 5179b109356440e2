#include "sim/engine/key_sorter.hpp"

#include <algorithm>
#include <utility>

namespace fabricsim {
namespace {

constexpr std::uint32_t kBucketsPerKey = 2;
constexpr std::size_t kFewKeys = 20;
constexpr std::uint32_t kCrowdedBucket = 64;

void insertion_sort(std::span<SortKey> keys) {
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (keys[i - 1].bits < keys[i].bits) continue;
    const SortKey key = keys[i];
    std::size_t place = i;
    for (; place > 0 && keys[place - 1].bits > key.bits; --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

template <class T>
T* room_for(std::vector<T>& scratch, std::size_t size) {
  if (scratch.size() < size) scratch.resize(2 * size);
  return scratch.data();
}

}  // namespace

std::span<SortKey> KeySorter::sort(std::span<SortKey> keys, std::uint32_t group_count,
                                   Time window_length) {
  if (keys.size() <= kFewKeys) {
    insertion_sort(keys);
    return keys;
  }
  if (keys.size() * 16 < group_count) {
    std::ranges::sort(keys, {}, &SortKey::bits);
    return keys;
  }

  const std::span groups(room_for(groups_, group_count), group_count);
  for (Group& group : groups) group.size = 0;
  for (const SortKey& key : keys) ++groups[key.group()].size;

  const std::uint64_t per_key = (std::uint64_t{kBucketsPerKey} << 32) / window_length.count();
  std::uint32_t buckets = 0;
  for (Group& group : groups) {
    group.first_bucket = buckets;
    group.buckets_per_picosecond = group.size * per_key;
    buckets += group.size * kBucketsPerKey;
  }

  std::uint32_t* const bucket_of_key = room_for(bucket_of_key_, keys.size());
  const std::span starts(room_for(bucket_starts_, buckets), buckets);
  std::ranges::fill(starts, 0);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Group& group = groups[keys[i].group()];
    bucket_of_key[i] = group.first_bucket + (keys[i].offset() * group.buckets_per_picosecond >> 32);
    ++starts[bucket_of_key[i]];
  }

  std::uint32_t total = 0;
  std::uint32_t size_bits = 0;
  for (std::uint32_t& start : starts) {
    size_bits |= start;
    total += std::exchange(start, total);
  }

  const std::span sorted(room_for(sorted_, keys.size()), keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) sorted[starts[bucket_of_key[i]]++] = keys[i];
  if (size_bits >= kCrowdedBucket) {
    std::uint32_t begin = 0;
    for (const std::uint32_t end : starts) {
      std::ranges::sort(sorted.subspan(begin, end - begin), {}, &SortKey::bits);
      begin = end;
    }
  } else {
    insertion_sort(sorted);
  }
  return sorted;
}

}  // namespace fabricsim
