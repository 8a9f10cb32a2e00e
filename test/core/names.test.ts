import { fitName, generationNames, slug } from '../../core/names';

test('long names are cut to fit, and stay distinct', () => {
  expect(fitName('a'.repeat(63))).toBe('a'.repeat(63));
  expect(fitName('a'.repeat(64))).toBe(`${'a'.repeat(54)}-ffe054fe`);
  expect(fitName(`${'a'.repeat(64)}b`)).not.toBe(fitName(`${'a'.repeat(64)}c`));
  expect(generationNames.schedule('a'.repeat(50), 'backup')).toHaveLength(48);
});

test('different identifiers give different, valid names', () => {
  const slugs = ['read-only', 'read_only', 'Read Only', 'données', '数据', '-'].map(slug);
  expect(slugs[0]).toBe('read-only');
  expect(new Set(slugs).size).toBe(slugs.length);
  for (const name of slugs) expect(name).toMatch(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
});
