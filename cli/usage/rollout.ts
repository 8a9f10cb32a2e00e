import type { Command } from 'commander';

export function addRollout(_keelson: Command): void {}
