// Package store has two implementations of [winnow.Store]. Use [Memory] for conversations that
// last no longer than the process, and [Folder] for those that must resume after a restart.
//
// If replicas on several machines share conversations, use the module integrations/sqlstore or
// integrations/redis. If you write a store of your own, check it with package storetest.
//
// A Folder gives each conversation the directory DIR/<SHA-256 of its id>.winnow, with mode 0700, and keeps up
// to 256 empty lock files in DIR/locks. On a system that has no file locks, its calls fail.
package store
