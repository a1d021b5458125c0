@echo off
rem The treadbase command, run by the Python beside this file and by no other.
setlocal
set "TREADBASE_MODELS=%~dp0models"
set "PATH=%~dp0python;%~dp0python\Library\bin;%PATH%"
"%~dp0python\python.exe" -I -m treadbase %*
exit /b %ERRORLEVEL%
