// Loaded into a measured process, since Node is not told what a child used.
process.on('exit', () => console.error(`peak KiB: ${process.resourceUsage().maxRSS}`));
