// Loaded before every Node program at the `landlock` level, where /proc cannot be read.
// process.memoryUsage() would throw there, and vitest would wait for its workers for ever.
const rss = () => process.resourceUsage().maxRSS * 1024;

process.memoryUsage = () => {
  const heap = require('v8').getHeapStatistics();
  return {
    rss: rss(),
    heapTotal: heap.total_heap_size,
    heapUsed: heap.used_heap_size,
    external: heap.external_memory,
    arrayBuffers: 0,
  };
};
process.memoryUsage.rss = rss;
