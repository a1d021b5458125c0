@echo off
rem Opens your library, or the one whose folder is dropped on this file.
title Treadbase
if not exist "%~dp0treadbase.cmd" (
  echo Unpack the whole ZIP first: right-click it, and choose Extract All.
  pause
  exit /b 2
)
call "%~dp0treadbase.cmd" open %*
if errorlevel 1 pause
