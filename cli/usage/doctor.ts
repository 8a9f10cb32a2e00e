import type { Command } from 'commander';

export function addDoctor(_keelson: Command): void {}
