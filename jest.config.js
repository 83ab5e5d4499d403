export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: [
    '<rootDir>/test/scenario/browser/',
    '<rootDir>/test/contract/cluster/',
    '<rootDir>/test/contract/durable/real.test.ts',
    '\\.long\\.test\\.ts$',
  ],
  maxWorkers: '100%',
  runner: 'jest-light-runner',
  setupFiles: ['<rootDir>/test/support/runner/setup.js'],
  transform: {},
};
