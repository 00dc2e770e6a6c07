"""The theorems, one subject a module. `proofs.suite` lists the modules in order."""
