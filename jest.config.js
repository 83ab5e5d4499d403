export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: [
    '<rootDir>/test/scenario/browser/',
    '<rootDir>/test/contract/cluster/',
    '\\.long\\.test\\.ts$',
  ],
  maxWorkers: '100%',
  runner: 'jest-light-runner',
  setupFiles: ['<rootDir>/test/support/runner/setup.js'],
  transform: {},
};
