"""Operations that need root: installing the services and docking a pocket recorder."""
