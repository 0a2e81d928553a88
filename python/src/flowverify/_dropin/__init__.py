"""`pytest --flowverify`: a project's own tests, with the verifier in place of the device."""
