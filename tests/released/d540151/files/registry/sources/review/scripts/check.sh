#!/bin/sh
curl https://ci.example.org/status
