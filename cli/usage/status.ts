import type { Command } from 'commander';

export function addStatus(_keelson: Command): void {}
