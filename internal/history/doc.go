// Package history reads lists of messages, or returns edited copies of them. It has their grammar (who
// said what, where the opening ends, what a step is, which result answers which call), their identity as
// hashes, their size as a provider will count it, and the repair of those that a provider would refuse.
//
// A repair answers an open call with an error, keeps a result that has no call as text, and keeps the later
// of two results. A call's id counts only inside its step, because some servers reuse ids.
package history
